# streamreid run --config configs/minimal.yaml
cameras:
  entrance: rtsp://viewer:${CAMERA_PASSWORD}@entrance.example:554/stream1
  yard: rtsp://viewer:${CAMERA_PASSWORD}@yard.example:554/stream1
