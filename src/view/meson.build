subdir('timeline')
subdir('page')
