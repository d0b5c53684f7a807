;; Does little but allocate: builds as many short-lived trees as its argument says, beside one that
;; stays alive.

(use-modules (system foreign))

;; Left alone, Guile wakes its finalizer thread after every collection in some runs and never in
;; others, with or without the probe. That is several times the cost being measured.
((pointer->procedure int (dynamic-func "scm_set_automatic_finalization_enabled" (dynamic-link))
                     (list int))
 0)

(define (tree depth)
  (if (zero? depth) '() (cons (tree (- depth 1)) (tree (- depth 1)))))

(define kept (tree 14))

(do ((left (string->number (cadr (command-line))) (- left 1)))
    ((zero? left))
  (tree 14))
