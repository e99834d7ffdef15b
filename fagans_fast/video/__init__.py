"""Video files and animations. Only the modules for video need PyAV."""
