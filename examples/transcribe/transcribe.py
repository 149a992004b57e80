"""Transcribe a recording, and never pay for it twice unless a person says so."""

import argparse
import os
import sys
from pathlib import Path

from jobs import Jobs

EXIT = {
    "completed": 0,
    "preparing": 10,
    "not-billed": 10,
    "submitting": 11,
    "ambiguous": 12,
    "refused": 13,
    "billed-lost": 14,
    "rerun-allowed": 14,
    "conflict": 15,
    "absent": 16,
}
ADVICE = {
    "refused": "An earlier call may have been billed. Check the provider's usage page, then use `resolve`.",
    "billed-lost": "To pay again, use `resolve --billed-lost --allow-paid-rerun`.",
    "conflict": "That name belongs to another recording or prompt.",
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="transcribe, or print the transcript that is already paid for")
    show = commands.add_parser("show", help="print a job's state")
    resolve = commands.add_parser("resolve", help="say what the provider's billing shows for an ambiguous job")
    commands.add_parser("ambiguous", help="list the jobs that wait for `resolve`")
    for command in (run, show, resolve):
        command.add_argument("job", help="names the job across runs")
    run.add_argument("audio", type=Path)
    run.add_argument("--prompt", default="")
    verdict = resolve.add_mutually_exclusive_group(required=True)
    verdict.add_argument("--not-billed", dest="verdict", action="store_const", const="not-billed")
    verdict.add_argument("--billed-lost", dest="verdict", action="store_const", const="billed-lost")
    resolve.add_argument("--allow-paid-rerun", action="store_true", help="with --billed-lost: the next run pays again")
    args = parser.parse_args()
    if args.command == "run" and not args.audio.is_file():
        parser.error(f"{args.audio} is not a file")
    if args.command == "run" and "OPENAI_API_KEY" not in os.environ:
        parser.error("set OPENAI_API_KEY")
    if args.command == "resolve" and args.allow_paid_rerun and args.verdict != "billed-lost":
        parser.error("--allow-paid-rerun goes with --billed-lost")
    return args


def main() -> int:
    args = arguments()
    jobs = Jobs(Path(os.environ.get("TRANSCRIBE_HOME", "~/.transcribe")).expanduser())
    match args.command:
        case "ambiguous":
            sys.stdout.writelines(f"{name}\n" for name in jobs.ambiguous())
            return 0
        case "run":
            state = jobs.run(args.job, args.audio, args.prompt)
        case "resolve":
            state = jobs.resolve(args.job, "rerun-allowed" if args.allow_paid_rerun else args.verdict)
        case _:
            state = jobs.show(args.job)
    print(f"{args.job}: {state}")
    if state == "completed":
        print(jobs.transcript(args.job))
    elif state in ADVICE:
        print(ADVICE[state], file=sys.stderr)
    return EXIT[state]


if __name__ == "__main__":
    sys.exit(main())
