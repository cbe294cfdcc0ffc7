"""What the browser is sent: `static/`, and the data that it reads. Nothing here needs Streamlit."""
