"""Why garments clash, and which item mends it: PAICM (Han, Song et al., 2019)."""
