"""The page: a thin view of the library. Only this package and `app.py` import Streamlit."""
