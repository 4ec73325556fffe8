tokenmill_layer(train USES tokenmill_loader)
