telltale_add_folders(lisp)
