storage:
  database_env: DATABASE_URL
