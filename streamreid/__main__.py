from streamreid.cli.app import main

main()
