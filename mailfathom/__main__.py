from mailfathom.cli.main import main

main()
