ingot_add_layer(ingot_passes FOLDERS . fuse USES ingot_ir)
