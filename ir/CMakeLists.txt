ingot_add_layer(ingot_ir FOLDERS . USES fmt::fmt)
