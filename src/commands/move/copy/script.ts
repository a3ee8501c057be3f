/**
 * What the copy pods run. It needs only bash, coreutils, findutils, diffutils, grep, sed and tar.
 *
 * Its argument is its role. `copy` has both volumes, at /source and /target. Where no node reaches
 * both, `receive` has the target, and asks `send`, in another pod, for all that it needs of the source.
 * It ends by writing `verified`, `interrupted` or `BLOCKER-CODE: TEXT` as the termination message.
 *
 * It may be killed at any instant. The target has a marker for as long as it holds a partial copy,
 * and nothing is ever removed from a target without that marker.
 *
 * The copy is flushed before it is compared, and dropped from the node's cache, so that what is
 * compared is what the disk holds. Only a privileged pod could drop the inodes too.
 */
const common = String.raw`
set -uo pipefail
export LC_ALL=C TMPDIR=/dev/shm
role=$1 own=.stowage-move-$MOVE_ID work=/dev/shm verdict=/dev/termination-log

finish() { printf %s "$1" | head -c 2000 >$verdict; [[ $1 == verified ]]; exit; }
fail() { [[ -e $work/asking ]] && finish interrupted; finish "$1: $2"; }
errors() { head -n 3 $work/errors; }
# Keeps only the first errors: there may be one for each of a million files.
quietly() { { "$@" 2>&1 >&5 | sed -n 1,100p >$work/errors; } 5>&1; }

# Runs "FUNCTION /source ARGUMENT". Over a relay, the answer comes in pieces, each after its length.
ask() {
  [[ $role == receive ]] || { "$1" /source "$2"; return; }
  local length
  : >$work/asking
  printf '%s\0' "$1" "$2" >&4
  while read -r length <&3; do
    case $length in
      ok | failed) rm $work/asking; [[ $length == ok ]]; return ;;
      *) dd bs="$length" count=1 iflag=fullblock status=none <&3 || return ;;
    esac
  done
  return 1
}

send() {
  local piece='p=$(mktemp) && cat >$p && stat -c %s $p && cat $p && rm $p' name argument
  while read -rd '' name && read -rd '' argument; do
    "$name" /source "$argument" </dev/null | split -b 4M --filter="$piece" && echo ok || echo failed
  done
}

# Of each file that its input names.
uncache() { xargs -0r -P4 -I{} dd if={} iflag=nocache count=0 status=none; }

digest() { contents "$@" | b2sum; }

is_same() {
  if [[ $role == copy ]]; then
    cmp -s <(contents /source "$1" || echo source) <(contents /target "$1" || echo target)
  else
    local theirs
    digest /target "$1" >$work/digest &
    theirs=$(ask digest "$1") && wait $! && [[ $theirs == "$(<$work/digest)" ]]
  fi
}

refuse_shared() { fail shared-storage "the new volume is the old one's storage, or a part of it"; }
refuse_used() { fail target-not-empty "the new volume holds data that this move did not write$1"; }
`;

const fileSystem = String.raw`
marker=/target/$own.copying probe=$own.probe
# Labels belong to the mount, and NFS makes up an ACL for every file.
all_attributes=(--xattrs --xattrs-include='*' --xattrs-exclude=security.selinux --xattrs-exclude='system.nfs4*')

entries() { find "$1" -mindepth 1 -maxdepth 1 ! -name "$own.*" -printf './%P\0'; }
wipe() { (cd /target && entries . | xargs -0r rm -rf --one-file-system --); }
size() { du -sxB1 "$1" | cut -f1; }
modified() { stat -c %y "$1"; }
find_probe() { find "$1" -name "$probe" -print -quit; }
listing() { find "$1" ! -name "$own.*" ! -type s -printf '/%P %M %U:%G\n' | sort; }
archive() { tar -cSf - -b 2048 --format=posix --numeric-owner "$[all_attributes]" -C "$1" .; }

# Names, contents, owners, modes, times and links, with all attributes or one. The root's time is left out.
contents() {
  local tar=(tar -cf - -b 2048 --format=posix --numeric-owner --sort=name --warning=no-file-ignored
    --pax-option=exthdr.name=x,delete=atime,delete=ctime)
  [[ $2 == all ]] && tar+=("$[all_attributes]") || tar+=(--xattrs "--xattrs-include=$2")
  "$[tar]" --mtime=@0 --no-recursion -C "$1" . &&
    entries "$1" | sort -z | "$[tar]" -C "$1" --null -T -
}

# As patterns that match only themselves.
attribute_names() {
  tar -cvvvf /dev/null --format=posix --warning=no-file-ignored "$[all_attributes]" -C "$1" . |
    sed -n 's/[[*?\\]/\\&/g; s/^  x: [0-9]* //p' | sort -u
}

# File systems list a file's attributes in different orders, so the second try takes one at a time.
is_copy() {
  find /target -type f ! -empty -print0 | uncache
  is_same all && return
  local names name
  names=$(ask attribute_names "") && [[ $names && $names == "$(attribute_names /target)" ]] || return
  while IFS= read -r name; do is_same "$name" || return; done <<<"$names"
}

check_storage() {
  local seen
  quietly touch "/target/$probe" || fail copy-failed "the new volume cannot be written: $(errors)"
  seen=$(ask find_probe "") || { rm "/target/$probe"; fail copy-failed "the old volume cannot be read"; }
  rm "/target/$probe"
  [[ -z $seen ]] || refuse_shared
}

# New files would inherit the root's default ACL and its set-group-ID bit.
clear_root() { mkdir -pm 700 $work/plain && cp -a $work/plain/. /target/ && chmod g-s /target; }

give_up() { wipe && rm "$marker" && chown "$root_owner" /target && chmod "00$root_mode" /target; fail "$@"; }

copy_files() {
  if [[ $role == copy ]]; then cp -a /source/. /target/; return; fi
  ask archive "" | { tar -xpf - -b 2048 -B --numeric-owner --warning=no-timestamp --delay-directory-restore \
    "$[all_attributes]" -C /target && cat >/dev/null; }
}

copy_and_compare() {
  local needed
  if [[ $MAX_BYTES ]] && needed=$(ask size "") && ((needed > MAX_BYTES)); then
    fail does-not-fit "the data takes $(numfmt --to=iec-i "$needed")"
  fi
  read -r root_owner root_mode < <(stat -c '%u:%g %a' /target)
  touch "$marker" && sync -f /target && wipe || fail copy-failed "the new volume cannot be emptied"
  quietly clear_root || give_up copy-failed "$(errors)"
  if ! { quietly copy_files && quietly sync -f /target; }; then
    grep -qE 'No space left|Wrote only|quota exceeded' $work/errors || give_up copy-failed "$(errors)"
    rm -f $work/asking
    give_up does-not-fit "the new volume is full"
  fi
  is_copy && return
  local first
  first=$(diff <(ask listing "") <(listing /target) | sed -n 's/^</was/p; s/^>/is/p' | sed -n 1,2p)
  [[ $first ]] || first="in contents, times, links or extended attributes"
  give_up copy-failed "the copy differs from the original: $first"
}

main() {
  [[ $role != copy || $(stat -c %d:%i /source) != "$(stat -c %d:%i /target)" ]] || refuse_shared
  local found time
  found=$(find /target -mindepth 1 ! -name "$own.*" ! \( -path /target/lost+found -type d \) -printf %P -quit) ||
    fail copy-failed "the new volume cannot be read"
  if [[ -e $marker || -z $found ]]; then
    check_storage
    copy_and_compare
  else
    # An earlier pod may have finished, and been deleted before anyone saw its result.
    [[ $IS_RETRY ]] && is_copy || refuse_used ", such as $found"
    check_storage
  fi
  time=$(ask modified "") && rm -f "$marker" && touch -md "$time" /target && sync -f /target ||
    fail copy-failed "the copy cannot be flushed"
  finish verified
}
`;

/** The first 4 KiB hold the marker, and are copied last. */
const blockDevice = String.raw`
size() { local sectors; sectors=$(<"/sys/dev/block/$(stat -Lc %Hr:%Lr "$1")/size") && echo $((sectors * 512)); }
contents() { head -c "$2" "$1"; }
start() { dd if="$1" bs=4096 count=1 iflag=direct status=none; }
rest() { dd if="$1" bs=4M skip=4096 iflag=skip_bytes status=none; }
has_marker() { start "$1" | grep -aF "$own" >/dev/null; }
write_start() { dd of=/target bs=4096 count=1 iflag=fullblock conv=sync,notrunc,fsync status=none; }

is_copy() { sync /target || return; printf /target | uncache; is_same "$1"; }

copy_blocks() {
  ask rest "" | dd of=/target bs=1M seek=4096 iflag=fullblock oflag=seek_bytes conv="$1" status=none &&
    ask start "" >$work/start && write_start <$work/start
}

main() {
  [[ $role != copy || $(stat -Lc %r /source) != "$(stat -Lc %r /target)" ]] || refuse_shared
  local needed room how=notrunc,fsync
  needed=$(ask size "") && room=$(size /target) || fail copy-failed "the devices' sizes cannot be read"
  ((room >= needed)) || fail does-not-fit "the new device has $room bytes, and the old one $needed"
  if has_marker /target; then
    :
  elif cmp -sn "$room" /target /dev/zero; then
    how+=,sparse
  elif [[ $IS_RETRY$IS_PROVISIONED ]] && is_copy "$needed"; then
    finish verified
  else
    # A disk that was just provisioned may read as noise, as an encrypted one does.
    [[ $IS_PROVISIONED ]] || refuse_used ": it is not all zeros"
  fi
  echo "$own" | quietly write_start || fail copy-failed "the new volume cannot be written: $(errors)"
  ! ask has_marker "" || { write_start </dev/zero; refuse_shared; }
  quietly copy_blocks $how || fail copy-failed "$(errors)"
  is_copy "$needed" || fail copy-failed "the copy differs from the original"
  finish verified
}
`;

/** Process 1 only waits, so that it can end at once when the pod is deleted. */
const roles = String.raw`
trap 'exit 143' TERM
case $role in
  copy) main & wait $! ;;
  send) send ;;
  receive) (set -C; echo $$ >$work/receiver) 2>/dev/null && exec 3<&0 4>&1 </dev/null >&2 && main ;;
  wait)
    until [[ -s $work/receiver ]]; do sleep 0.2; done
    while kill -0 "$(<$work/receiver)" 2>/dev/null; do sleep 0.2; done
    [[ $(<$verdict) == verified ]] ;;
esac
`;

export type Role = "copy" | "send" | "receive" | "wait";

export function copyScript(volumeMode: string): string {
  const script = common + (volumeMode === "Block" ? blockDevice : fileSystem) + roles;
  // Above, $[name] stands for a whole array, whose real spelling JavaScript would take as its own.
  return script.replaceAll(/\$\[(\w+)\]/g, "${$1[@]}");
}

/** The script is in the container's environment, which keeps the URL of an exec short. */
export function commandFor(role: Role): string[] {
  return ["bash", "-c", 'eval "$SCRIPT"', "stowage-move", role];
}
