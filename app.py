"""The app: `streamlit run app.py`, or `ir-explorer`."""

import streamlit as st

if __name__ == "__main__":  # for each visitor
    from explorer.ui.page import show_page
    from explorer.ui.turns import in_turn

    with in_turn():
        show_page()
else:  # Streamlit imports a file that has an App once, before it takes any connection
    from explorer.ui.server import stay_local

    stay_local()
    app = st.App(__file__)
