"""The app: `streamlit run app.py`, or `ir-explorer`."""

import streamlit as st

if __name__ == "__main__":  # for each visitor
    from explorer.server.turns import in_turn
    from explorer.ui.page import show_page

    with in_turn():
        show_page()
else:  # Streamlit imports a file that has an App once, before it takes any connection
    from explorer.server.internals import prepare

    prepare()
    app = st.App(__file__)
