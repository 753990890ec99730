# Our own weights. tools/update_zoo.py writes this file from `mpp zoo publish`'s entries.
- rows:
    tiny_cls_modelnet40:
      task: classification
      config: zoo/tiny_cls_modelnet40
      weights: weights/tiny_cls_modelnet40.safetensors
      metrics:
        accuracy/top1: 91.6126
        accuracy/mean_class: 88.3407
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 55391c50a69feb1a416d0ac41e69ee89d209ed0df0fd7fe108d3734050d239be
      bytes: 1810360
      parameters: 899496
      epoch: 48
      checkpoint_sha256: bae7190b179c37a7d4b407e7a761f5963a6a22571ff190ab4bd80a857b0b44d3
      train_flags: ''
    tiny_maskpoint_modelnet40:
      task: pretraining
      config: zoo/tiny_maskpoint_modelnet40
      weights: weights/tiny_maskpoint_modelnet40.safetensors
      metrics:
        svm/top1: 86.79
        knn/top1: 86.14
      sha256: ac9b03dbd57192e17801fbbc61d98b77bc03a74ff123ff809fc3ecbb66bfce95
      bytes: 2112660
      parameters: 1050946
      dataset: ModelNet40
      data_flags: --data-root MODELNET40
      train_flags: --cfg-options train_cfg.max_epochs=10
    tiny_mpp_modelnet40:
      task: pretraining
      config: zoo/tiny_mpp_modelnet40
      weights: weights/tiny_mpp_modelnet40.safetensors
      metrics:
        svm/top1: 87.7634
        svm/C: 0.1
        knn/top1: 86.9125
        knn/k: 5.0
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 31cc409bee60e96073a1b4dc41cbef9517a982cd4efb663267f20296d92aa6be
      bytes: 2131158
      parameters: 1060099
      epoch: 20
      checkpoint_sha256: f768335007e8ce707b6a9afe771f73979f43355f542c1948c4cd48dc923fa533
      train_flags: ''
    small_cls_anypose:
      task: classification
      config: zoo/small_cls_anypose
      weights: weights/small_cls_anypose.safetensors
      metrics:
        accuracy/top1: 85.859
        accuracy/mean_class: 80.2529
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 9183370ec3bc1800134d7b89aa6c453425f96097ef34e616cc36b35e9ee723ae
      bytes: 5836376
      parameters: 2910888
      epoch: 38
      checkpoint_sha256: 580aa1fcbb64fb5ffb7c9af325dbf29bccc91b9bb45df40b4192478c59bec3a6
      train_flags: ''
