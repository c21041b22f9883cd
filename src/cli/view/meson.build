sources += files('browser.c', 'view.c')
