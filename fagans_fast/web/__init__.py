"""The Studio and the HTTP API, and the server code that they share with the rating study."""
