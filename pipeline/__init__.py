"""The science: values in, values out. No SQL, S3, Dagster or Streamlit."""
