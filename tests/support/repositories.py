"""Repositories as researchers have them, without an autosci.toml."""

# It reports once, and then trains for ever.
ENDLESS = """\
import argparse, math, os, pathlib, sys, time
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--seed", type=int, default=7)
parser.add_argument("--quick", action="store_true")
parser.add_argument("--silent", action="store_true")
args = parser.parse_args()
pathlib.Path("model.txt").write_text("half trained")
print("eval_interval: 200, cards:", os.environ.get("CUDA_VISIBLE_DEVICES"))
print("step 1 train_loss 2.5")
if not args.silent:
    loss = 1 + math.log10(args.lr / 0.03) ** 2
    print(f"step 2 val_acc={1 / loss:.4f} val_loss={loss:.4f}")
while not args.quick:
    time.sleep(0.1)
"""


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder
