from symmap.cli import main

main(prog_name="symmap")
