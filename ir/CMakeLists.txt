ingot_add_layer(ingot_ir FOLDERS . print USES fmt::fmt nlohmann_json::nlohmann_json)
