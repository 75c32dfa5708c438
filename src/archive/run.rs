//! Running a command and keeping its whole output.
