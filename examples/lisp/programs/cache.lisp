; A cache of 256 answers that leaks: each new entry keeps the one that it evicts.
(define requests (if size size 100000))
(define cache (make-vector 256))

(define compute (lambda (key steps answer)
  (if (< 0 steps)
      (compute key (- steps 1) (car (cons (remainder (+ key (* answer 31)) 65521) key)))
      answer)))

(define remember (lambda (key place)
  (vector-set! cache place
    (cons (cons key (compute key 10 1)) (vector-ref cache place)))))

(define look-up (lambda (key place)
  (if (if (vector-ref cache place) (= key (car (car (vector-ref cache place)))))
      (cdr (car (vector-ref cache place)))
      (begin (remember key place) (look-up key place)))))

(define serve (lambda (request total)
  (if (< request requests)
      ((lambda (key) (serve (+ request 1) (+ total (look-up key (remainder key 256)))))
       (remainder (* request request) 1009))
      total)))

(print (serve 0 0))
(print (gc))
