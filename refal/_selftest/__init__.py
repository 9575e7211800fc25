"""Problems whose answers are known by algebra. `runner` and the file of each method need numpy alone."""
