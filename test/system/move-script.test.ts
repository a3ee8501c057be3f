// The copy pod's script, on real file systems and loop devices, in a root of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commandFor, copyScript } from "../../src/commands/move/copy/script.ts";
import { folderWith, runProgram } from "../cli/run.ts";
import { need } from "./mount-namespace.ts";

const ENTER = `set -e; cd "$ROOT"; mkdir -p usr proc sys dev/shm; mount --rbind /usr usr; mount --rbind /proc proc; mount --rbind /sys sys
  for each in bin lib lib64; do ln -sfn usr/$each $each; done; ln -sfn /proc/self/fd dev/fd; mount -t tmpfs tmpfs dev/shm
  for each in null zero; do touch dev/$each; mount --bind /dev/$each dev/$each; done
  eval "$MOUNTS"; chroot . "$@"; eval "$AFTERWARDS"`;
const FOLDERS = "mkdir -p source target; mount --bind -r ../old source; mount --bind ../new target";
/** The target is a file system or a device on the file `disk`. A kubelet, too, keeps a device open, and so cached. */
const ON_DISK = {
  Filesystem: `${FOLDERS}; truncate -s 16M disk; mkfs.ext4 -q disk; mount -o loop,commit=600 disk target`,
  Block: `cp ../old/big original; truncate -s 5M disk
    for each in original:source disk:target; do
      device=$(losetup -f --show \${each%:*}); cp -a $device \${each#*:}; exec {held}<$device; losetup -d $device
    done`,
};
/** A `sync` after which the disk has one wrong byte, as if it had lost a write. */
const LOSSY_SYNC = `#!/bin/bash
/usr/bin/sync "$@" || exit
at=$(grep -aboF -m1 NEEDLE /disk) || exit 0
printf X | dd of=/disk bs=1 seek=\${at%%:*} conv=notrunc status=none`;
const tagged = (name, ...tags) =>
  `tar -cf ../tar --format=posix ${tags.map((tag) => `--pax-option=SCHILY.xattr.user.${tag}:=${tag}`).join(" ")} ${name}; tar -xf ../tar --xattrs --overwrite`;

/** The folders `old`, which has files, and `new`. */
async function volumes(prepare = "") {
  const folder = folderWith({ "old/dir/file": "data", "old/line\nbreak": "" });
  const sh = async (lines) => {
    const { status, stdout, stderr } = await runProgram("bash", ["-ec", lines], { cwd: folder });
    expect(status, stderr).toBe(0);
    return stdout.trim();
  };
  await sh(`mkdir new; cd old; head -c 5M /dev/urandom >big; ln big hard; ln -s gone soft; mknod device c 1 3; truncate -s 20M holes
    ${tagged("dir/file", "b", "a")}; chown -h 12:34 . soft; chmod 2750 .; cd ..; ${prepare}`);

  function start(
    role,
    { mounts = FOLDERS, mode = "Filesystem", ...more }: Record<string, string> = {},
  ) {
    const ROOT = join(folder, role);
    mkdirSync(join(ROOT, "dev"), { recursive: true });
    writeFileSync(join(ROOT, "dev/termination-log"), "");
    const variables = { MOVE_ID: "id", MAX_BYTES: "", IS_RETRY: "", IS_PROVISIONED: "", ...more };
    const env = {
      PATH: process.env.PATH,
      ROOT,
      MOUNTS: mounts,
      SCRIPT: copyScript(mode),
      ...variables,
    };
    const child = spawn("unshare", ["--mount", "bash", "-c", ENTER, "enter", ...commandFor(role)], {
      env,
    });
    child.stdin.on("error", () => {});
    child.stderr.resume();
    return {
      child,
      verdict: once(child, "exit").then(() =>
        readFileSync(join(ROOT, "dev/termination-log"), "utf8"),
      ),
    };
  }

  async function relayed(options = {}, isCut = false) {
    const [sender, receiver] = [start("send", options), start("receive", options)];
    receiver.child.stdout.pipe(sender.child.stdin);
    sender.child.stdout.pipe(receiver.child.stdin);
    if (isCut)
      sender.child.stdout.on(
        "data",
        ({ length }) =>
          length > 10_000 && (sender.child.stdout.destroy(), receiver.child.stdin.end()),
      );
    const verdict = await receiver.verdict;
    sender.child.stdout.destroy();
    await sender.verdict;
    return verdict;
  }

  const listing = (side) =>
    sh(
      `cd ${side}; find . -printf '%p %M %U:%G %T@ %l\\n' | sort; cat big | cksum; stat -c '%h' hard; stat -c %b holes`,
    );
  const expectCopied = async () => expect(await listing("new")).toBe(await listing("old"));
  return {
    folder,
    sh,
    expectCopied,
    ways: { "one pod": (options?) => start("copy", options).verdict, "two pods": relayed },
  };
}

for (const way of ["one pod", "two pods"]) {
  test(`${way}: files are copied whole, and a finished copy is recognised`, async () => {
    const { ways, expectCopied } = await volumes("mkdir new/lost+found; chmod g+s new");
    expect(await ways[way]()).toBe("verified");
    await expectCopied();
    expect(await ways[way]()).toMatch(/^target-not-empty/);
    expect(await ways[way]({ IS_RETRY: "yes" })).toBe("verified");
    await expectCopied();
  });

  test.each([
    ["contents", "printf DATA >new/dir/file; touch -r old/dir/file new/dir/file"],
    ["a mode", "chmod 600 new/big"],
    ["the root's owner", "chown 0 new"],
    ["a time", "touch -d @5 new/dir"],
    ["a hard link", "cp -a --remove-destination old/big new/hard"],
    [
      "an attribute's value",
      "cd new; tar -cf ../tar --format=posix --pax-option=SCHILY.xattr.user.a:=z dir/file; tar -xf ../tar --xattrs --overwrite",
    ],
  ])(`${way}: a target that differs in %s is no copy, and is left alone`, async (_what, change) => {
    const { ways, sh } = await volumes(`cp -a old/. new; ${change}`);
    const state = "find new -printf '%p %C@\\n'";
    const before = await sh(state);
    expect(await ways[way]({ IS_RETRY: "yes" })).toMatch(/^target-not-empty/);
    expect(await sh(state)).toBe(before);
  });

  test(`${way}: attributes may be listed in another order`, async () => {
    const { ways, sh } =
      await volumes(`cp -a old/. new; cd new; rm dir/file; cp --preserve=mode,ownership,timestamps ../old/dir/file dir
      ${tagged("dir/file", "a", "b")}; touch -r ../old/dir dir`);
    const order = (side) => sh(`tar -cvvvf /dev/null --xattrs ${side}/dir/file | grep -o 'user.*'`);
    expect(await order("new")).not.toBe(await order("old"));
    expect(await ways[way]({ IS_RETRY: "yes" })).toBe("verified");
  });

  test.each([
    ["is inside the source", "mkdir ../old/in; mount --bind ../old/in target", /^shared-storage/],
    ["is too small", "mount -t tmpfs -o size=1M tmpfs target", /^does-not-fit/],
    ["drops extended attributes", "mount -t ramfs ramfs target", /^copy-failed/],
  ])(`${way}: a target that %s is refused`, async (_what, mount, verdict) => {
    const { ways, sh } = await volumes();
    expect(
      await ways[way]({ mounts: `${FOLDERS}; ${mount.replace("mkdir", "mkdir -p")}` }),
    ).toMatch(verdict);
    expect(await sh("find old -name '.stowage*'; cat old/dir/file")).toBe("data");
  });

  test(`${way}: a block device is copied only to a blank one that is large enough`, async (context) => {
    await need(context, "loop devices");
    const { ways, sh } = await volumes(
      "cp old/big a; truncate -s 9M a; truncate -s 12M blank used; truncate -s 8M small; echo x >>used; truncate -s 13M used",
    );
    const devices = {};
    for (const name of ["a", "blank", "used", "small"]) {
      devices[name] = await sh(`losetup -f --show ${name}`);
      onTestFinished(() => runProgram("losetup", ["-d", devices[name]]).then(() => {}));
    }
    const to = (name, more = {}) =>
      ways[way]({
        mode: "Block",
        mounts: `cp -a ${devices["a"]} source; cp -a ${devices[name]} target`,
        ...more,
      });
    expect(await to("small")).toMatch(/^does-not-fit/);
    expect(await to("used")).toMatch(/^target-not-empty/);
    expect(await to("blank")).toBe("verified");
    expect(await to("blank", { IS_RETRY: "yes" })).toBe("verified");
    expect(await to("used", { IS_PROVISIONED: "yes" })).toBe("verified");
    await sh("cmp -n 9M a blank; cmp -n 9M a used");
  });
}

test.for([
  ["a large file", "Filesystem", "of=old/big seek=2"],
  ["a small file", "Filesystem", "of=old/dir/file"],
  ["a device", "Block", "of=old/big seek=2"],
])(
  "%s is flushed, and then read from the disk and not from the cache",
  async ([, mode, where], context) => {
    await need(context, "loop devices");
    const { ways, folder } = await volumes(`printf NEEDLE | dd ${where} bs=1M conv=notrunc`);
    writeFileSync(join(folder, "sync"), LOSSY_SYNC, { mode: 0o755 });
    const mounts = `${ON_DISK[mode]}; mkdir lossy; cp ../sync lossy; PATH=/lossy:$PATH`;
    expect(await ways["one pod"]({ mode, mounts })).toMatch(/^copy-failed: the copy differs/);
  },
);

test("a copy that is verified survives a power cut", async (context) => {
  await need(context, "loop devices");
  const { ways, expectCopied } = await volumes();
  // The disk is taken while it is still mounted, as unmounting would flush it.
  const AFTERWARDS = "cp disk cut; mkdir after; mount -o loop cut after; cp -a after/. ../new";
  expect(await ways["one pod"]({ mounts: ON_DISK.Filesystem, AFTERWARDS })).toBe("verified");
  await expectCopied();
});

test("the source itself is refused as the target, even on a retry", async () => {
  const { ways } = await volumes();
  expect(
    await ways["one pod"]({ mounts: `${FOLDERS}; mount --bind ../old target`, IS_RETRY: "yes" }),
  ).toMatch(/^shared-storage/);
});

test("data above the size that is asked for does not fit, even where nothing enforces that", async () => {
  const { ways, sh } = await volumes();
  expect(await ways["one pod"]({ MAX_BYTES: "1000000" })).toMatch(
    /^does-not-fit: the data takes 5.\dMi/,
  );
  expect(await sh("ls -A new")).toBe("");
});

test("a relay that is cut is no failure, and the next pod starts afresh", async () => {
  const { ways, expectCopied } = await volumes();
  expect(await ways["two pods"]({}, true)).toBe("interrupted");
  expect(await ways["two pods"]({ IS_RETRY: "yes" })).toBe("verified");
  await expectCopied();
});
