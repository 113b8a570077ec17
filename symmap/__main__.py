from symmap.cli import run

run()
