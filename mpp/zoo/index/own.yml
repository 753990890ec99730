# Our own weights. tools/update_zoo.py writes this file from `mpp zoo publish`'s entries.
- rows:
    tiny_cls_modelnet40:
      task: classification
      config: zoo/tiny_cls_modelnet40
      weights: weights/tiny_cls_modelnet40.safetensors
      metrics:
        accuracy/top1: 90.9643
        accuracy/mean_class: 87.7541
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 27898cffc981936fd5ecf897c18933d606bf81b961527314f506f3302ae076db
      bytes: 1810360
      parameters: 899496
      epoch: 150
      checkpoint_sha256: 86a938d2080c0bd3fb4afae987438b88b3011b31e724b9b3fa1ce4b42d126a98
      train_flags: ''
    tiny_maskpoint_modelnet40:
      task: pretraining
      config: zoo/tiny_maskpoint_modelnet40
      weights: weights/tiny_maskpoint_modelnet40.safetensors
      metrics:
        svm/top1: 88.4522
        svm/C: 0.1
        knn/top1: 87.3987
        knn/k: 5.0
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: fbe240b2d69324af3440325a53d965fd4a49622bd595583d2442683f23660c56
      bytes: 2112668
      parameters: 1050946
      epoch: 20
      checkpoint_sha256: 22ca71162f4f8bda898408d4d044fe600ff632339e0ea3ef88b799b06b09b414
      train_flags: ''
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
        accuracy/top1: 88.4117
        accuracy/mean_class: 84.7395
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 557292a3a1fe153ade7086de158c181440af22524654ad4c5f031855eab3e2b9
      bytes: 5836376
      parameters: 2910888
      epoch: 150
      checkpoint_sha256: bf0fad758f772418f3283f328f8fc8ed3dc0be9c1154ea5a7909278f7b04d549
      train_flags: ''
    small_mpp_modelnet40:
      task: pretraining
      config: zoo/small_mpp_modelnet40
      weights: weights/small_mpp_modelnet40.safetensors
      metrics:
        svm/top1: 91.0859
        svm/C: 0.01
        knn/top1: 89.9109
        knn/k: 5.0
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: ed9f05b8af364b6e0f8ab3fc95b405bf335eafd0f299978b581451774ca1f6e4
      bytes: 6039038
      parameters: 3014531
      epoch: 120
      checkpoint_sha256: 5eec0eb5e68f2c044ec5b65111d695ceb7e0c2948d31d1ff60eb1a7f9ca06b58
      train_flags: ''
    small_cls_modelnet40:
      task: classification
      config: zoo/small_cls_modelnet40
      weights: weights/small_cls_modelnet40.safetensors
      metrics:
        accuracy/top1: 91.5316
        accuracy/mean_class: 88.0285
      dataset: ModelNet40
      scored_on: 2,468 samples of ModelNet40, split test, up axis z, from HDF5 files
      caveats: []
      data_flags: --data-root MODELNET40
      sha256: 57a0fa182d2e171fae925c3852e71a72856f39b96ea4e04e43079606230de21f
      bytes: 5836360
      parameters: 2910888
      epoch: 150
      checkpoint_sha256: 80e2a091e5592c5cb5b870415a820b34c3338b8ccefecb2c621bf2290d546349
      train_flags: ''
