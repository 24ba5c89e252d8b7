from textkin.cli import main

main()
