"""Deploying to Google Cloud Run, as a list of gcloud commands that can be printed or run."""
