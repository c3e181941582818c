# Stores in a container's image can be written in place: a real overlay, in a mount namespace of its own.
folder=$(mktemp -d)
trap 'chmod -R u+rwx "$folder"; rm -rf "$folder"' EXIT
mkdir "$folder"/{a,b,c,d}
if unshare -rm mount -t overlay none -o "lowerdir=$folder/a,upperdir=$folder/b,workdir=$folder/c" "$folder/d" 2> /dev/null; then
  unshare -rm .ci/node-test tools/files/overlay.mjs "$folder"
else
  echo "Skipped: no overlay can be mounted here."
  exit 77
fi
