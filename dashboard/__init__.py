"""The Streamlit front end. Pages present what the engine computes."""
