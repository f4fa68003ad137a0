"""BFCL: spoken requests that call for tools."""
