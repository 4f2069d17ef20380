"""Bringing run folders into MLflow. The only package that knows MLflow."""
