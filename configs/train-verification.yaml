# Inception v3 with an identification head and a verification head (Zheng, Zheng and Yang 2016).
#   streamreid eval DIR --model runs/verification/model.safetensors --fusion --out plots
# To use it in a run, set `descriptor: embedding`: its attributes are not trained.
data: data
out: runs/verification
notice: Trained on Market-1501, which allows research use only.

architecture:
  backbone: inception_v3.tv_in1k
  input_hw: [299, 299]
  stripes: 1
  embedding_size: 2048
  pair_heads: true

validation:
  - {name: 3DPeS, layout: peta, folders: [PETA/3DPeS]}

stage1:
  steps: 15000
  learning_rate: 0.0004
  identity_weight: 1
  verification_weight: 1
  triplet_weight: 0
  attribute_weight: 0
  sets:
    - {name: Market-1501, layout: market, folders: [Market-1501-v15.09.15/bounding_box_train], people_per_batch: 16}
