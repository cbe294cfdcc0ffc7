"""PTX as one more front end to the machine of lanes."""
