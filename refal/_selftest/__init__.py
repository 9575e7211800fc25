"""Problems whose answers are known by algebra, and the report on them."""
