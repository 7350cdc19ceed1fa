"""Joint fits. The solver fits the shared parameters, and each of its passes has it fit every curve's own."""
