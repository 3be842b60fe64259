from patchq.cli.main import main

main()
