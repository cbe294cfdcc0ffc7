"""The app: `streamlit run app.py`, or `ir-explorer`."""

from explorer.ui.page import show_page

show_page()
