"""Reading the files of rows that users keep."""
