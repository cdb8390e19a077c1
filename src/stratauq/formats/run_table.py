"""The words of our own runs.csv, which ``run`` writes and ``analyze`` reads."""

STATUS, ERROR, FOLDER = "run_status", "run_error", "run_folder"
OK, FAILED, PROXY_ONLY = "ok", "failed", "proxy"  # the statuses
# The column that says how a run was picked, and its values. Only a sample is a fair draw.
DESIGN = "run_design"
SAMPLE, CHOSEN, SUGGESTED = "sample", "chosen", "suggested"
