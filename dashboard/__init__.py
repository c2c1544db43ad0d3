"""The Streamlit dashboard. It reads through storage."""
