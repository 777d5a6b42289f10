# See configs/site.yaml for every setting. Changes to the cameras apply while it runs.
cameras:
  demo: rtsp://demo-server:8554/entrance

server:
  host: 0.0.0.0
  behind_proxy: true    # Docker publishes the port on the host's loopback only
