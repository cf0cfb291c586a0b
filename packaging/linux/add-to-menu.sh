#!/bin/sh
# Puts this folder's cilner in your desktop's menu and in ~/.local/bin. --remove undoes that.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/cilner.desktop
icon=$data/icons/hicolor/512x512/apps/cilner.png
link=$HOME/.local/bin/cilner

case "$*" in
"") ;;
--remove)
    rm -f "$entry" "$icon"
    if [ "$(readlink "$link")" = "$here/cilner" ]; then rm "$link"; fi
    echo "cilner is out of the menu. Your projects are as they were."
    exit
    ;;
*)
    echo "Usage: $0 [--remove]" >&2
    exit 2
    ;;
esac

mkdir -p "$(dirname "$entry")" "$(dirname "$icon")" "$(dirname "$link")"
cp "$here/cilner.png" "$icon"
# A desktop entry escapes twice: once inside its quotes, and once as a string.
program=$(printf '%s' "$here/cilner" | sed -e 's/[\\"`$]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
{
    grep -v '^Exec=' "$here/cilner.desktop"
    printf 'Exec="%s" app\n' "$program"
} >"$entry"
if [ -e "$link" ] && [ "$(readlink "$link")" != "$here/cilner" ]; then
    echo "$link is another cilner, and stays as it is." >&2
else
    ln -sf "$here/cilner" "$link"
fi
echo "cilner is in the menu. Leave this folder where it is."
