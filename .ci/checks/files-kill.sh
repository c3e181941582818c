# Saves and appends are atomic when their process is killed.
node tools/files/kill.mjs
