from refvar.cli import main

main()
