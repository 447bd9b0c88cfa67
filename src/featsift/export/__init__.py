"""Export of models to formats that run without featsift: spreadsheet formulas and ONNX."""
