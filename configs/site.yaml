# Every setting. Those without a comment saying otherwise show their default.
# ${NAME} is an environment variable; relative paths start from this file's folder.

cameras:
  entrance:
    source: rtsp://entrance.example:554/stream1
    username: viewer
    password: ${CAMERA_PASSWORD}      # taken literally; nothing needs escaping
    playback: https://nvr.example/play?camera={camera}&from={start}    # default none
    ignore:                           # people whose feet are inside a polygon are passed over
      - [[0, 0], [0.3, 0], [0.3, 0.5], [0, 0.5]]    # [x, y], as shares of the picture
  yard: http://yard.example/video.mjpg
  desk: webcam:0
  # Recordings go in a run of their own:
  # monday: {source: monday.mp4, start: 2027-01-04 08:00}
  # stills: {source: frames/, fps: 2}

# Where the gallery is. Default: SQLite, in the user's data folder.
redis: redis://:${REDIS_PASSWORD}@redis.example:6379/0
# data_dir: gallery

device: auto            # or cuda, openvino-int8, openvino (float), torch
# detector: yolo26s.pt  # a released name, a path, or hf:NAME; default yolo26n.pt
detector_size: 640      # the longest side that the detector sees; raise it for distant people
rate_hz: 5              # frames analysed a second, per camera
# processes: 4          # that share the cameras; default one for each GPU or two cores

# These five are for a new gallery, and for `streamreid model use`.
# model: intel-0277     # or intel-0288, shipped, or a .safetensors, .onnx or OpenVINO .xml file
attributes: true        # false leaves out the shipped model, which is for research use only
model_input: imagenet   # what an ONNX or OpenVINO model takes: imagenet, rgb255 or bgr255
descriptor: fused       # or embedding, attributes
pooling: avg            # or max, avg+max

window: 12h             # sightings further apart are not linked: clothes change
retention: 30d          # counted from when a tracklet was stored
max_tracklets: 1000000  # beyond this the oldest go early, with a warning

# Walking times that you know; default none. The rest are learned. `min: 0` means the views overlap.
transits:
  - {between: [entrance, yard], min: 20s, max: 2m}

# Where alerts go; default nowhere.
alerts:
  webhooks:
    - url: https://hooks.example/streamreid
      secret: ${WEBHOOK_SECRET}       # 8 characters or more
  mqtt:
    url: mqtts://broker.example       # or mqtt://
    username: cameras
    password: ${MQTT_PASSWORD}
    # ca_file: authority.pem
    topic: streamreid

harvest:
  enabled: false        # the same as run --harvest
  quota: 500 MB

adapt:
  # every: 24h          # harvest, adapt and promote unattended; default never
  minutes: 60
  # labelled: [PETA/CUHK]

server:
  host: 127.0.0.1
  port: 8470
  # certificate: fullchain.pem
  # key: key.pem
  behind_proxy: false
