tokenmill_layer(engine USES tokenmill_formats tokenmill_stages)
target_compile_definitions(tokenmill_engine PRIVATE TOKENMILL_VERSION="${PROJECT_VERSION}")
