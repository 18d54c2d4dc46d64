from crowdwise.cli.app import main

main()
