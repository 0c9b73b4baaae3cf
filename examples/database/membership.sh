#!/bin/sh
# Put your database's own commands here. Inputs, such as $password, arrive as variables.
case $deploy_action in
    CREATE) echo "$(hostname) joins the cluster" ;;
    DELETE) echo "$(hostname) hands over its data and leaves" ;;
esac
